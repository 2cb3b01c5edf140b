"""The RNN, LSTM and GRU family."""
