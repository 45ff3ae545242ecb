# Turns about one axis, after which an object looks the same as far as is known.
# The axis and the point are in the object's own frame, and not in the header's frame.
uint32 ANY_ANGLE=0

geometry_msgs/Vector3 axis  # a unit vector
geometry_msgs/Point point   # a point on the axis, in metres
uint32 order                # 2 for a half turn, 4 for quarter turns, and so on, or ANY_ANGLE
