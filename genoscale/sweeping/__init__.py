"""Many targets under many settings, sharing scans and pools."""
