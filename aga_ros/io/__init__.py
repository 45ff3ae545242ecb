"""ROS-shaped messages, bags, pictures and result files. Nothing here imports rospy."""
