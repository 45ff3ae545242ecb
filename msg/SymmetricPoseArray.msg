# The objects of one frame that have a pose, whether they are symmetric or not.
Header header
SymmetricPose[] poses
