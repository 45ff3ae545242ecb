"""The node. Only this package imports rospy."""
