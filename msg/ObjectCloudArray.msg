# The objects of one frame that have a measured depth.
Header header
ObjectCloud[] clouds
