"""Setting homework from the lessons, checking it as students work, and marking what they return."""
