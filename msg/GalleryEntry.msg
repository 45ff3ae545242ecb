string name
string object_id
string[] view_ids
string description  # empty unless the object was enrolled from words
