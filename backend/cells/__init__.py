"""From-scratch recurrent cells, and the checks that hold them to torch's."""
