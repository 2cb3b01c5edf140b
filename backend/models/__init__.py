"""The estimator and the model families. Nothing here knows of files of data, runs or interfaces."""
