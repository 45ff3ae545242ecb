# The whole map, the named objects first. The header's frame is the map frame.
Header header
MapObject[] objects
