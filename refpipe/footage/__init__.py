"""Video files to upright pictures with true timestamps."""
