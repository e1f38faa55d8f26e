//! A proxy on loopback, which records requests and lets a test change what is answered.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

/// A request or an answer, each on a connection of its own.
#[derive(Clone, Default)]
pub struct Message {
    /// The first line and the headers, without the length.
    pub head: String,
    pub body: Vec<u8>,
    /// How many bytes of the body are left unsent.
    pub cut: usize,
}

impl Message {
    pub fn answer(status: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { head: format!("HTTP/1.1 {status}\r\n"), body: body.into(), cut: 0 }
    }

    pub fn header(self, line: &str) -> Self {
        Self { head: format!("{}{line}\r\n", self.head), ..self }
    }

    /// Whether it is a request whose line starts so and has `part` in it.
    pub fn is(&self, start: &str, part: &str) -> bool {
        self.head.lines().next().is_some_and(|line| line.starts_with(start) && line.contains(part))
    }

    /// Changes a body of JSON.
    pub fn edit(self, change: impl FnOnce(&mut serde_json::Value)) -> Self {
        let mut json = serde_json::from_slice(&self.body).unwrap();
        change(&mut json);
        Self { body: json.to_string().into(), ..self }
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let (mut reader, mut message, mut length) = (BufReader::new(stream), Self::default(), 0);
        for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
            match line.strip_prefix("content-length: ") {
                Some(bytes) => length = bytes.parse().unwrap(),
                None => message.head += &format!("{line}\r\n"),
            }
        }
        message.body.resize(length, 0);
        reader.read_exact(&mut message.body).ok().filter(|()| !message.head.is_empty()).map(|()| message)
    }

    fn write(&self, mut stream: &TcpStream) {
        let head = format!("{}connection: close\r\ncontent-length: {}\r\n\r\n", self.head, self.body.len());
        _ = stream.write_all(&[head.as_bytes(), &self.body[..self.body.len() - self.cut]].concat());
    }
}

pub struct Proxy {
    pub url: String,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Proxy {
    /// `answer` gets each request, and a function that passes it on to the server at `url`. Without an
    /// answer the connection is dropped.
    pub fn to(
        url: &str,
        answer: impl FnMut(&Message, &dyn Fn() -> Message) -> Option<Message> + Send + 'static,
    ) -> Self {
        let (listener, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), url.replace("http://", ""));
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, mut answer) = (Arc::clone(&proxy.requests), answer);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(request) = Message::read(&client) else { continue };
                requests.lock().push(request.clone());
                let pass_on = || {
                    let server = TcpStream::connect(&address).unwrap();
                    request.write(&server);
                    Message::read(&server).unwrap()
                };
                answer(&request, &pass_on).inspect(|answer| answer.write(&client));
            }
        });
        proxy
    }

    pub fn faithful(url: &str) -> Self {
        Self::to(url, |_, pass_on| Some(pass_on()))
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.requests.lock())
    }
}
