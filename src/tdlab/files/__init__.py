"""Reading tables as people save them: models, policies and logs all come through here."""
