"""What a pack tells `lint`: the ways in which its telemetry is misread."""
