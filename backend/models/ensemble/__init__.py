"""A blend of an n-gram model, another that reads only how a text ends, and an LSTM."""
