"""Steps: each kernel stage beside the rule that says which boundaries it leaves safe."""
