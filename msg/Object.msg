# One object in one frame. What is unknown is NaN or empty, never 0.
# Pixels are in the rectified left image; 3D is in metres in that image's optical frame.

string label         # the enrolled name; empty for a stranger
string object_id     # survives renaming; empty for a stranger
string nearest       # the closest enrolled name, even for a stranger
float64 score        # the probability that `nearest` is right
string match_source  # "view" or "description"; empty for a stranger
int64 track_id       # from 1, never reused in a run; -1 outside a stream

sensor_msgs/RegionOfInterest box

float64 depth        # median Z over the object's mask
string depth_source  # "measured" or "estimated"

# The oriented box: z along the support plane's normal, x along the longer remaining side.
geometry_msgs/Point position  # its centre, from measured depth only
float64[9] covariance         # of the position, row by row, in square metres
geometry_msgs/Quaternion orientation
bool yaw_ambiguous            # the footprint is round or square, or there is no orientation
geometry_msgs/Vector3 size    # full extents

Viewpoint viewpoint
Attribute[] attributes
string[] unusual     # the attributes that are unexpected for this object
