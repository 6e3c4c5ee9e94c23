"""Three small real models on this machine, so that the gateway can be tried with no account or GPU."""
