//! Figures for the operator, on an address of their own.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus_client::encoding::text::{encode, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::store::tenants;
use super::{Result, Server};
use crate::api::{JobState, Tenant};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    runs: Family<Labels, Counter>,
    run_seconds: Histogram,
    quota_hits: Family<Labels, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        let (mut registry, requests, runs) = (Registry::with_prefix("mrhost"), Family::default(), Family::default());
        let run_seconds = Histogram::new(exponential_buckets(0.01, 4.0, 10));
        registry.register("requests", "Requests, by route and status", requests.clone());
        registry.register("runs", "Runs of jobs, by the state that they left the job in", runs.clone());
        registry.register("run_seconds", "How long runs held their slots", run_seconds.clone());
        let quota_hits = Family::default();
        registry.register("quota_hits", "Requests and jobs that a quota stopped", quota_hits.clone());
        Self { registry, requests, runs, run_seconds, quota_hits }
    }

    /// `route` is a pattern of the router's, so a client cannot add labels.
    pub fn count_request(&self, route: &str, status: u16) {
        self.requests.get_or_create(&vec![("route", route.into()), ("status", status.to_string())]).inc();
    }

    pub fn count_hit(&self, tenant: &str, quota: &str) {
        self.quota_hits.get_or_create(&vec![("tenant", tenant.into()), ("quota", quota.into())]).inc();
    }

    pub fn count_job(&self, state: JobState, seconds: f64) {
        self.runs.get_or_create(&vec![("state", state.name().into())]).inc();
        self.run_seconds.observe(seconds);
    }
}

/// What is read anew for each scrape.
fn snapshot(server: &Server) -> Result<Registry> {
    let tenants: Vec<Tenant> =
        server.db.read(|sql| tenants::list(sql)?.iter().map(|tenant| tenant.describe(sql)).collect())?;
    let mut registry = Registry::with_prefix("mrhost");
    let mut gauge = |name, help, values: Vec<(Labels, u64)>| {
        let family = Family::<Labels, Gauge>::default();
        values.iter().for_each(|(labels, value)| _ = family.get_or_create(labels).set(*value as i64));
        registry.register(name, help, family);
    };
    let label = |tenant: &Tenant| vec![("tenant", tenant.name.clone())];
    let of_each = |value: fn(&Tenant) -> u64| tenants.iter().map(|tenant| (label(tenant), value(tenant))).collect();
    gauge("slots", "Slots", vec![(Vec::new(), server.scheduler.slots as u64)]);
    gauge("busy_slots", "Slots in use", vec![(Vec::new(), server.scheduler.running() as u64)]);
    gauge("memory_bytes", "What all workers may hold", vec![(Vec::new(), server.memory.total_bytes)]);
    gauge("used_memory_bytes", "What they hold", vec![(Vec::new(), server.memory.used_bytes())]);
    gauge("queued_jobs", "Jobs that wait", of_each(|tenant| tenant.queued_jobs));
    gauge("running_jobs", "Jobs that run", of_each(|tenant| tenant.running_jobs));
    gauge("stored_bytes", "What counts against the quota", of_each(|tenant| tenant.stored_bytes));
    let mut counter = |name, help, value: fn(&Tenant) -> f64| {
        let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
        tenants.iter().for_each(|tenant| _ = family.get_or_create(&label(tenant)).inc_by(value(tenant)));
        registry.register(name, help, family);
    };
    counter("jobs", "Jobs that have ended", |tenant| tenant.total.jobs as f64);
    counter("cpu_seconds", "CPU time of workers", |tenant| tenant.total.cpu_seconds);
    counter("uploaded_bytes", "Uploads", |tenant| tenant.total.uploaded_bytes as f64);
    counter("output_bytes", "Results", |tenant| tenant.total.output_bytes as f64);
    Ok(registry)
}

async fn scrape(State(server): State<Arc<Server>>) -> Result<impl IntoResponse> {
    let (snapshot, mut text) = (server.blocking(|server| snapshot(server)).await?, String::new());
    let written = encode_registry(&mut text, &snapshot).and_then(|()| encode(&mut text, &server.metrics.registry));
    written.expect("a string takes any text");
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

pub fn router(server: Arc<Server>) -> axum::Router {
    axum::Router::new().route("/metrics", get(scrape)).with_state(server)
}
