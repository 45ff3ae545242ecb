"""What a live node does, without ROS. A binding feeds it messages and publishes its results."""
