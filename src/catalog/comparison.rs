//! What a comparison has to know about a type: the keys of its lists, and what Azure adds or drops.
