"""Where to look: proposals from the whole frame, masks, and the user's prompts."""
