use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::*;

const SIZE: u64 = 3_000_000;

fn byte_at(offset: u64) -> u8 {
    (offset % 251) as u8
}

#[derive(Default)]
struct Counted {
    requests: AtomicU64,
    bytes: AtomicU64,
}

impl RemoteFile for Counted {
    fn fetch<'a>(&'a self, range: Range<u64>, into: &'a mut Vec<u8>) -> BoxFuture<'a, io::Result<()>> {
        assert!(range.end <= SIZE);
        self.requests.fetch_add(1, Relaxed);
        self.bytes.fetch_add(range.end - range.start, Relaxed);
        into.extend(range.map(byte_at));
        async { Ok(()) }.boxed()
    }
}

fn feed(file: &Arc<Counted>) -> Feed {
    Feed::over(file.clone(), SIZE, 0, ReadAhead::new(1 << 20, 2), &Arc::default())
}

fn check(feed: Feed, range: Range<u64>) {
    let mut bytes = Vec::new();
    feed.take(range.end - range.start).read_to_end(&mut bytes).unwrap();
    assert!(bytes.into_iter().eq((range.start..range.end.min(SIZE)).map(byte_at)), "{range:?}");
}

#[test]
fn tasks_of_any_size_share_large_requests() {
    for size in [999, 131_072, 200_000, 1 << 20, SIZE] {
        let file = Arc::default();
        let mut feed = feed(&file);
        for start in (0..SIZE).step_by(size as usize) {
            let range = start.saturating_sub(1)..SIZE.min(start + size);
            let fork = feed.fork(range.clone());
            assert!(feed.bytes_ahead() + fork.bytes_ahead() <= 5 << 18);
            check(fork, range.start..range.end + 100);
        }
        let (requests, bytes) = (file.requests.load(Relaxed), file.bytes.load(Relaxed));
        assert!(requests <= 26 && bytes <= SIZE + 3 * SLACK_BYTES, "{size}: {requests} requests, {bytes} bytes");
    }
}

#[test]
fn a_file_that_waits_after_its_first_task_holds_little() {
    let (file, ahead) = (Arc::new(Counted::default()), ReadAhead::new(32 << 18, 32));
    let mut feed = Feed::over(file, SIZE, 0, ahead, &Arc::default());
    drop(feed.fork(0..100_000));
    assert!(feed.bytes_ahead() <= 1 << 19, "{}", feed.bytes_ahead());
}

#[test]
fn a_task_can_read_on_to_the_end_of_the_file() {
    check(feed(&Arc::default()).fork(5..10), 5..SIZE + 1);
    check(feed(&Arc::default()), 0..SIZE + 1);
}

/// A file of zeros that notes how long its requests are.
#[derive(Default)]
struct Long(parking_lot::Mutex<Vec<u64>>);

impl RemoteFile for Long {
    fn fetch<'a>(&'a self, range: Range<u64>, into: &'a mut Vec<u8>) -> BoxFuture<'a, io::Result<()>> {
        self.0.lock().push((range.end - range.start) >> 20);
        into.resize((range.end - range.start) as usize, 0);
        async { Ok(()) }.boxed()
    }

    fn prefers_long_requests(&self) -> bool {
        true
    }
}

#[test]
fn long_requests_start_short_and_stay_within_a_threads_share() {
    let file = Arc::new(Long::default());
    let mut feed = Feed::over(file.clone(), 64 << 20, 0, ReadAhead::new(64 << 20, 2), &Arc::default());
    let mut piece = vec![0; 1 << 20];
    while feed.read(&mut piece).unwrap() > 0 {
        assert!(feed.bytes_ahead() <= 32 << 20);
        // While one request's bytes are read, the next is on its way.
        assert!(feed.chunks.len() > 1 || !(FIRST_BYTES..48 << 20).contains(&feed.position), "{}", feed.position);
    }
    file.0.lock().sort_unstable();
    assert_eq!(*file.0.lock(), [4, 4, 8, 16, 16, 16]);
}

#[test]
fn long_requests_for_tasks_leave_room_for_later_files() {
    for threads in [1, 2] {
        let ahead = ReadAhead::new(threads * (32 << 20), threads);
        let mut feed = Feed::over(Arc::new(Long::default()), 128 << 20, 0, ahead, &Arc::default());
        for start in (0..128 << 20).step_by(4 << 20) {
            drop(feed.fork(u64::saturating_sub(start, 1)..start + (4 << 20)));
            let held: u64 = feed.chunks.iter().map(|chunk| chunk.range.end - chunk.range.start).sum();
            assert!(held + ahead.for_later_files() <= ahead.all, "{threads}: {held} at {start}");
        }
    }
}
