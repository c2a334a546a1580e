//! Addresses within ARM. Names stay text: each path segment and query value is encoded.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::Error;

/// A path and query, relative to the endpoint. It displays as its path, unencoded.
#[derive(Clone, Debug)]
pub struct Route {
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

impl Route {
    /// The route to a resource id, a scope or any other path.
    pub fn new(path: &(impl Display + ?Sized), api_version: &str) -> Self {
        let root = Self {
            segments: Vec::new(),
            query: Vec::new(),
        };
        root.join(&path.to_string())
            .query("api-version", api_version)
    }

    /// Appends the segments of `path`.
    pub fn join(mut self, path: &str) -> Self {
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        self.segments.extend(segments.map(str::to_owned));
        self
    }

    /// Appends `name` as one segment, whatever it holds.
    pub fn child(mut self, name: impl Display) -> Self {
        self.segments.push(name.to_string());
        self
    }

    /// Adds a query parameter.
    pub fn query(mut self, key: &str, value: impl Display) -> Self {
        self.query.push((key.to_owned(), value.to_string()));
        self
    }

    pub(super) fn url(&self, endpoint: &Url) -> Result<Url, Error> {
        let mut path = endpoint.path().trim_end_matches('/').to_owned();
        for segment in &self.segments {
            // However these are encoded, a URL resolves them, and would name the parent instead.
            if matches!(segment.as_str(), "" | "." | "..") {
                return Err(Error::Unaddressable {
                    path: self.to_string(),
                });
            }
            path.push('/');
            path.extend(utf8_percent_encode(segment, RESERVED));
        }
        let encode = |text| utf8_percent_encode(text, RESERVED);
        let pairs = self
            .query
            .iter()
            .map(|(key, value)| format!("{}={}", encode(key), encode(value)));
        let mut url = endpoint.clone();
        url.set_path(&path);
        url.set_query(Some(&pairs.collect::<Vec<_>>().join("&")));
        Ok(url)
    }
}

impl Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "/{}", self.segments.join("/"))
    }
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'(')
    .remove(b')')
    .remove(b'$');

#[cfg(test)]
mod tests {
    use super::*;

    fn url(route: &Route) -> Result<String, Error> {
        let endpoint = Url::parse("https://arm.test").unwrap();
        route.url(&endpoint).map(String::from)
    }

    #[test]
    fn names_and_query_values_stay_text() {
        let route = Route::new("/locks/Clean up?#%é", "1")
            .child("a/b\\c")
            .query("$filter", "x eq 'a&b+'");
        assert_eq!(
            url(&route).unwrap(),
            "https://arm.test/locks/Clean%20up%3F%23%25%C3%A9/a%2Fb%5Cc\
             ?api-version=1&$filter=x%20eq%20%27a%26b%2B%27"
        );
    }

    #[test]
    fn the_tenant_scope_adds_no_segment() {
        let route = Route::new("/", "1").join("providers/Microsoft.Resources");
        assert_eq!(
            url(&route).unwrap(),
            "https://arm.test/providers/Microsoft.Resources?api-version=1"
        );
    }

    #[test]
    fn a_name_that_would_address_its_parent_is_refused() {
        for name in ["", ".", ".."] {
            let route = Route::new("/resourceGroups/prod/locks", "1").child(name);
            assert!(
                matches!(url(&route), Err(Error::Unaddressable { .. })),
                "{name:?}"
            );
        }
    }
}
