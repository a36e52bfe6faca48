//! What only the shared engine must cope with: TLS, and a network between it and the service.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::cluster::Cluster;
use crate::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_verified_as_far_as_the_url_asks() {
    let (cluster, stranger) = (Cluster::new(), Cluster::new());
    let [ours, theirs, no_ca] = [cluster.file("ca.pem"), stranger.file("ca.pem"), cluster.file("port")]
        .map(|file| format!("sslrootcert={}", file.display()));
    let admin = connect(&cluster.url).await;
    let cases = [
        ("127.0.0.1", "sslmode=disable".to_owned(), Ok(false)),
        ("127.0.0.1", "sslmode=prefer".to_owned(), Ok(true)),
        ("127.0.0.1", "sslmode=require".to_owned(), Ok(true)),
        ("127.0.0.1", format!("sslmode=verify-ca&{ours}"), Ok(true)),
        ("localhost", format!("sslmode=verify-full&{ours}"), Ok(true)),
        ("127.0.0.1", format!("sslmode=verify-full&{ours}"), Err("not valid for name")),
        ("localhost", format!("sslmode=require&{theirs}"), Err("invalid peer certificate")),
        ("localhost", "sslmode=verify-full".to_owned(), Err("certificate")),
        ("localhost", no_ca, Err("holds no certificate")),
    ];
    for (case, (host, options, expected)) in cases.into_iter().enumerate() {
        let url = format!("{}?{options}&application_name=case{case}", cluster.url.replace("127.0.0.1", host));
        match (Database::Postgres(url).open().await, expected) {
            (Ok(_store), Ok(encrypted)) => {
                let ask = format!(
                    "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'case{case}'"
                );
                assert_eq!(admin.query_one(&ask, &[]).await.unwrap().get::<_, bool>(0), encrypted, "{options}");
            }
            (Err(error), Err(reason)) => assert!(error.to_string().contains(reason), "{options}: {error}"),
            (opened, _) => panic!("{options}: {:?}", opened.err()),
        }
    }

    let wrong_password = Database::Postgres(cluster.url.replace("cordon:", "cordon:hunter2"));
    let error = wrong_password.open().await.err().unwrap().to_string();
    assert!(error.contains("password authentication failed") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_goes_on_after_the_server_crashes() {
    let cluster = Cluster::new();
    let node = Database::Postgres(cluster.url.clone()).node().await;
    let run = node.keep(start("acme")).await;
    let batch = node.batch([step("acme", run, FIRST_FENCE).ended()], None);
    cluster.stop();
    assert!(node.commit(&batch).await.is_err() && node.run(run).await.is_err());
    cluster.start();
    assert_eq!(node.commit(&batch).await.unwrap().saved, [Saved::Done]);
    assert_eq!(node.status(run).await, Some(RunStatus::Completed));
}

/// A link that, while armed, freezes each connection that tries to commit. To the server that is a frozen client with
/// its locks, and to the client a frozen server.
async fn freezing_link(cluster: &Cluster, armed: Arc<AtomicBool>, frozen: Arc<tokio::sync::Notify>) -> String {
    let server = cluster.url.rsplit(['@', '/']).nth(1).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = cluster.url.replace(&server, &listener.local_addr().unwrap().to_string()) + "?sslmode=disable";
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut server, armed, frozen) =
                (TcpStream::connect(&server).await.unwrap(), armed.clone(), frozen.clone());
            tokio::spawn(async move {
                let (mut request, mut answer) = ([0; 8192], [0; 8192]);
                loop {
                    tokio::select! {
                        Ok(size @ 1..) = client.read(&mut request) => {
                            if armed.load(Ordering::SeqCst) && request[..size].ends_with(b"COMMIT\0") {
                                frozen.notify_one();
                                std::future::pending::<()>().await;
                            }
                            server.write_all(&request[..size]).await.unwrap();
                        }
                        Ok(size @ 1..) = server.read(&mut answer) => client.write_all(&answer[..size]).await.unwrap(),
                        else => break,
                    }
                }
            });
        }
    });
    url
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_frozen_connection_hangs_neither_its_node_nor_the_others() {
    let cluster = Cluster::new();
    let (armed, frozen) = (Arc::new(AtomicBool::new(false)), Arc::new(tokio::sync::Notify::new()));
    let stalled = Database::Postgres(freezing_link(&cluster, armed.clone(), frozen.clone()).await).node().await;
    let other = Database::Postgres(cluster.url.clone()).node().await;

    armed.store(true, Ordering::SeqCst);
    let batch = stalled.batch([start("acme").ended()], None);
    let meanwhile = async {
        frozen.notified().await;
        other.keep(start("acme").ended()).await;
    };
    let (outcome, ()) = futures_util::join!(stalled.commit(&batch), meanwhile);
    assert!(matches!(outcome, Err(StoreError::Unavailable(why)) if why.contains("no answer")));

    armed.store(false, Ordering::SeqCst);
    assert_eq!(stalled.commit(&batch).await.unwrap().saved, [Saved::Done]);
    assert_eq!(other.billed_runs().await, 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn spare_room_that_could_not_be_kept_is_asked_for_again() {
    let cluster = Cluster::new();
    let (database, admin) = (Database::Postgres(cluster.url.clone()), connect(&cluster.url).await);
    let refuse = "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS
        $$ BEGIN IF to_regclass('cordon_spare') IS NOT NULL THEN RAISE disk_full; END IF; END $$;
        CREATE EVENT TRIGGER no_room ON ddl_command_end EXECUTE FUNCTION refuse()";
    database.execute(refuse).await;
    let node = database.node().await;
    let has_spare = async || admin.batch_execute("SELECT FROM cordon_spare").await.is_ok();
    assert!(!has_spare().await);

    database.execute("DROP EVENT TRIGGER no_room").await;
    let written_until_kept = async {
        while !has_spare().await {
            node.heartbeat(LEASE).await.unwrap();
        }
    };
    tokio::time::timeout(Duration::from_secs(60), written_until_kept).await.unwrap();
}
