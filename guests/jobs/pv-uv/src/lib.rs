use mrhost_sdk::prelude::*;

struct Visits {
    by_path: bool,
}

impl Job for Visits {
    /// The day or the path, then the client.
    type Key = (String, String);
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "Page views and distinct clients in an Apache or nginx access log.";
    const PARAMS: &[Param] =
        &[Param::choice("by", &["day", "path"], "The day as logged, or the path without its query")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        let by: String = plan.param("by")?;
        plan.stateless().group_by(1).columns([&by, "views", "clients"]);
        Ok(Self { by_path: by == "path" })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let Some((client, day, request)) = parse(line.trimmed()) else {
            return if line.is_blank() { Ok(()) } else { Err("not a line of an Apache or nginx access log".into()) };
        };
        let day = day.date()?.ok_or("the line has no date")?;
        if self.by_path { out.emit((path(request), client), 1) } else { out.emit((day, client), 1) }
    }
}

/// The client, the day, and the rest of the line from the request on.
fn parse(line: Text) -> Option<(Text, Text, Text)> {
    let (first, rest) = line.cut(b' ')?;
    let (others, rest) = rest.cut(b'[')?;
    // A log that was truncated while it was written starts with NULs.
    let first = if first.starts_with('\0') { first.last_field(0) } else { first };
    let client = if others.starts_with("- ") { first } else { unusual_client(first, others)? };
    let (day, rest) = rest.cut(b':')?;
    Some((client, day, rest.cut(b'"')?.1))
}

/// The client, where the word after the `first` is not the usual `-`. Any other layout is refused,
/// since a wrong guess would count the wrong field.
#[cold]
fn unusual_client<'a>(first: Text<'a>, others: Text<'a>) -> Option<Text<'a>> {
    let has_port = first.cut(b':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    match others.words().count() {
        // The client, its identity and its user.
        2 => Some(first),
        // Apache's vhost_combined puts the server first.
        3.. if has_port => others.words().next().map(|client| client.first_field(b',')),
        // A list of proxies starts with the client.
        3.. => first.cut(b',').map(|(client, _)| client),
        _ => None,
    }
}

/// The path in `GET /path?query HTTP/1.1"`, or `-` for a request without one.
fn path(request: Text) -> Text {
    let target = match request.cut(b' ') {
        Some((method, rest)) if method.cut(b'"').is_none() => rest.first_field(*b" ?"),
        _ => return "-".into(),
    };
    // Apache writes a quote inside the request after a backslash.
    if target.ends_with('"') && !target.ends_with("\\\"") {
        target.cut_last(b'"').map_or(target, |(path, _)| path)
    } else {
        target
    }
}

impl Reducer for Visits {
    fn reduce(&mut self, (key, _): Key<Self>, views_by_client: Values<Self>, out: &mut Rows) -> Result<()> {
        let (views, clients) = views_by_client.fold((0, 0), |(views, clients), more| (views + more, clients + 1));
        out.write((key, views, clients))
    }
}

export!(Visits);
