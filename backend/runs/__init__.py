"""The run folder: settings, event log, checkpoint, model and scores."""
