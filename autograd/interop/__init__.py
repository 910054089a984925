"""`ag.passthrough`, which leads code that cannot be edited to our replacements."""
