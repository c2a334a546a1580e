//! A scripted HTTP server on loopback, which can also misbehave below the level of HTTP.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::arm::{Client, Config};

/// A request as the server received it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Seen {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn form(&self) -> BTreeMap<String, String> {
        url::form_urlencoded::parse(self.body.as_bytes())
            .into_owned()
            .collect()
    }
}

/// What to answer. `{url}` stands for the server's address, and `{correlation}` for the first
/// correlation id that it was sent.
#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
    delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    Dropped,
    /// The connection closes halfway through the body.
    Truncated,
    Never,
}

pub fn raw(status: u16, body: &str) -> Answer {
    Answer {
        status,
        headers: Vec::new(),
        body: body.into(),
        delivery: Delivery::Whole,
    }
}

pub fn ok(body: Value) -> Answer {
    raw(200, &body.to_string())
}

pub fn refusal(status: u16, code: &str) -> Answer {
    raw(
        status,
        &json!({ "error": { "code": code, "message": "no" } }).to_string(),
    )
}

pub fn broken(delivery: Delivery) -> Answer {
    Answer {
        delivery,
        ..ok(json!({ "value": ["never seen"] }))
    }
}

impl Answer {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub struct Server {
    pub url: String,
    /// The certificate to trust, if the server speaks https.
    pub authority: Option<NamedTempFile>,
    state: Arc<State>,
}

struct State {
    url: String,
    seen: Mutex<Vec<Seen>>,
    handler: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
}

/// A handler that gives these answers in turn, and then the last one for ever.
pub fn in_turn(
    answers: impl IntoIterator<Item = Answer>,
) -> impl Fn(&Seen) -> Answer + Send + Sync + 'static {
    let answers = Mutex::new(VecDeque::from_iter(answers));
    move |_| {
        let mut answers = answers.lock().unwrap();
        if answers.len() > 1 {
            answers.pop_front().unwrap()
        } else {
            answers[0].clone()
        }
    }
}

impl Server {
    pub async fn script(answers: Vec<Answer>) -> Self {
        Self::http(in_turn(answers)).await
    }

    pub async fn http(handler: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(Box::new(handler), None).await
    }

    pub async fn https(handler: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = made.signing_key.serialize_der().try_into().unwrap();
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let tls = tls
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let tls = tls
            .with_single_cert(vec![made.cert.der().clone()], key)
            .unwrap();
        let server = Self::start(Box::new(handler), Some(Arc::new(tls).into())).await;
        Self {
            authority: Some(file(&made.cert.pem())),
            ..server
        }
    }

    async fn start(
        handler: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
        tls: Option<TlsAcceptor>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let state = Arc::new(State {
            url: url.clone(),
            seen: Mutex::default(),
            handler,
        });
        let shared = Arc::clone(&state);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (state, tls) = (Arc::clone(&shared), tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => state.serve(tls.accept(stream).await?).await,
                        None => state.serve(stream).await,
                    }
                });
            }
        });
        Self {
            url,
            authority: None,
            state,
        }
    }

    /// A configuration for this server, with retries that take no time to speak of.
    pub fn config(&self) -> Config {
        let mut config = Config::local(&self.url, &Default::default()).unwrap();
        config.timing.first_retry = Duration::from_micros(10);
        config
    }

    pub fn client(&self) -> Client {
        Client::new(self.config()).unwrap()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.seen.lock().unwrap().clone()
    }

    /// Each request's method and the last segment of its path, such as `PUT d1, GET status`.
    pub fn calls(&self) -> String {
        let call = |seen: &Seen| {
            format!(
                "{} {}",
                seen.method,
                seen.path().rsplit('/').next().unwrap()
            )
        };
        self.seen().iter().map(call).collect::<Vec<_>>().join(", ")
    }
}

impl State {
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> std::io::Result<()> {
        let mut stream = BufReader::new(stream);
        let seen = read_request(&mut stream).await?;
        self.seen.lock().unwrap().push(seen.clone());
        let Answer {
            status,
            headers,
            body,
            delivery,
        } = (self.handler)(&seen);
        let body = self.fill(&body);
        let mut text = format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n",
            body.len()
        );
        for (name, value) in headers {
            text += &format!("{name}: {}\r\n", self.fill(&value));
        }
        text += "\r\n";
        match delivery {
            Delivery::Whole => text += &body,
            Delivery::Truncated => text += &body[..body.len() / 2],
            Delivery::Dropped => text.clear(),
            Delivery::Never => std::future::pending().await,
        }
        stream.write_all(text.as_bytes()).await?;
        stream.shutdown().await
    }

    fn fill(&self, text: &str) -> String {
        let seen = self.seen.lock().unwrap();
        let correlation = seen
            .iter()
            .find_map(|seen| seen.headers.get("x-ms-correlation-request-id"));
        // ARM gives the id back without its dashes.
        let correlation = correlation
            .map(|id| id.replace('-', ""))
            .unwrap_or_default();
        text.replace("{url}", &self.url)
            .replace("{correlation}", &correlation)
    }
}

async fn read_request(stream: &mut BufReader<impl AsyncRead + Unpin>) -> std::io::Result<Seen> {
    let mut head = String::new();
    while stream.read_line(&mut head).await? > 2 {}
    let mut words = head.split(' ').map(str::to_owned);
    let (method, target) = words
        .next()
        .zip(words.next())
        .ok_or(std::io::ErrorKind::UnexpectedEof)?;
    let pairs = head.lines().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = pairs
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    stream.read_exact(&mut body).await?;
    Ok(Seen {
        method,
        target,
        headers,
        body: String::from_utf8(body).unwrap(),
    })
}

pub fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}
