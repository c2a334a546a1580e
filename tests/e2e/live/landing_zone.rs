//! Microsoft's landing zone, pushed unedited into an empty tenant.
