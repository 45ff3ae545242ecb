# A recognised object with the pose of its own frame, which is fixed to it for good.
Object object
geometry_msgs/PoseWithCovariance pose
bool ambiguous  # it is symmetric, or too plain for its whole rotation to be known
