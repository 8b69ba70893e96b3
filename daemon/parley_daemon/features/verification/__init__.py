"""`parley verify`: what the tests show about any change. It asks no agent."""
