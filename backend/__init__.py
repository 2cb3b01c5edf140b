"""All of sentilab's logic. Nothing here knows about terminals."""
