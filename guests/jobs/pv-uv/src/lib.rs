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
    let (client, rest) = line.cut(b' ')?;
    let (day, rest) = rest.cut(b'[')?.1.cut(b':')?;
    Some((client, day, rest.cut(b'"')?.1))
}

/// The path in `GET /path?query HTTP/1.1"`, or `-` for a request without one.
fn path(request: Text) -> Text {
    match request.first_field(b'"').cut(b' ') {
        Some((_, target)) => target.first_field(*b" ?"),
        None => "-".into(),
    }
}

impl Reducer for Visits {
    fn reduce(&mut self, (key, _): Key<Self>, views_by_client: Values<Self>, out: &mut Rows) -> Result<()> {
        let (views, clients) = views_by_client.fold((0, 0), |(views, clients), more| (views + more, clients + 1));
        out.write((key, views, clients))
    }
}

export!(Visits);
