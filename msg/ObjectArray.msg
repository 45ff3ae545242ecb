# Everything seen in one frame, under the header of its left image.
Header header
Object[] objects
