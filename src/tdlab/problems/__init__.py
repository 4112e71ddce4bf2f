"""Problems: the built-in ones, Gymnasium environments, files and grid maps."""
