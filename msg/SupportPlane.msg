# The table, shelf or floor that the objects stand on.
Header header
float64[4] coef              # a x + b y + c z + d = 0, as in shape_msgs/Plane; NaN if there is none
geometry_msgs/Point[] hull   # the outline of what is seen of it
