"""Files: models, certificates, journals, vocabularies and transcripts."""
