"""Networks, the normaliser, Adam and the compile switch."""
