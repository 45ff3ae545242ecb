"""The ROS 2 binding, on rclpy."""
