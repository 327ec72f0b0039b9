project: phonvis
entity: null
tags: []
offline: false  # With no login, runs are offline anyway.
