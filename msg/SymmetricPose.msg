# An object's pose, with the turns that give other poses which fit equally well.
ObjectPose object_pose
Symmetry[] symmetries  # empty unless object_pose.ambiguous is true
