"""The learners, each a module or a package, and the parts that they share."""
