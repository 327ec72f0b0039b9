project: phonvis
entity: null
tags: []
offline: false  # With no login, runs are offline anyway.
examples: false  # Also upload the figures and tables that hold the corpus's text or images.
