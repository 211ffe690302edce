"""Published methods that the learners are measured against."""
