# One object in the map. All 3D is in metres in the map frame. What is unknown is NaN or empty.

int64 id          # from 1; it stays when the object is moved, and is never reused
string label      # the enrolled name; empty for an unknown object
string object_id  # survives renaming; empty for an unknown object
float64 score     # the probability that the label is right, over all sightings
string state      # "visible", "remembered" or "gone"

# Its box, as in Object.msg. The position is fused over its sightings.
geometry_msgs/Point position
geometry_msgs/Quaternion orientation
geometry_msgs/Vector3 size
geometry_msgs/Pose pose  # of the object's own frame

time last_seen
geometry_msgs/Pose seen_from  # where the robot's base then stood: a goal to drive to
