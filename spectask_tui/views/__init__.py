"""What is shown, as styled lines. Nothing here knows of widgets."""
