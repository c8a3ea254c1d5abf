"""What packs share: settings, lint patterns, discovery of names, and sums over a period."""
