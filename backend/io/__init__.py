"""Files, folders and the hub in; tables out."""
