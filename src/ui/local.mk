# Sources of src/ui.
