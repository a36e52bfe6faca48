//! What is left on disk of a subject that has been erased.

use std::collections::HashSet;

use super::*;

/// The files below these folders that hold these bytes, in their names or their bytes.
fn holding(cordon: &Cordon, wanted: impl AsRef<[u8]>) -> Vec<PathBuf> {
    let wanted = wanted.as_ref();
    let holds = |path: &PathBuf| {
        let bytes = [path.as_os_str().as_encoded_bytes(), &std::fs::read(path).unwrap_or_default()].concat();
        bytes.windows(wanted.len()).any(|window| window == wanted)
    };
    ["data", "homes"].into_iter().flat_map(|folder| walk(&cordon.path(folder))).filter(holds).collect()
}

fn database(cordon: &Cordon) -> rusqlite::Connection {
    rusqlite::Connection::open(cordon.path("data/cordon.db")).unwrap()
}

/// The last bytes of each encrypted value of a subject's, which no search for its text would find.
fn ciphertexts(cordon: &Cordon, id: &str) -> Vec<Vec<u8>> {
    let select = "WITH own AS (SELECT * FROM runs WHERE subject = ?1)
        SELECT summary AS value FROM own
        UNION ALL SELECT content FROM journals WHERE run IN (SELECT id FROM own)
        UNION ALL SELECT content FROM documents WHERE run IN (SELECT id FROM own)
        UNION ALL SELECT arguments FROM pending_calls WHERE run IN (SELECT id FROM own)
        UNION ALL SELECT content FROM session_values WHERE session IN (SELECT session_key FROM own)";
    let database = database(cordon);
    let mut statement = database.prepare(&format!("SELECT substr(value, -12) FROM ({select})")).unwrap();
    statement.query_map([id.as_bytes()], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Puts `mark` everywhere that a subject can have something kept. Returns the id of its process.
fn leave_traces(cordon: &Cordon, id: &str, mark: &str) -> Value {
    let key = cordon.with_token(ADMIN).post("/v1/admin/tenants/acme/keys", json!({"subject": id})).success().json();
    let client = cordon.with_token(text(&key["token"]));
    let code = format!(
        "const mark = '{mark}'; console.log(mark); store(mark, mark.repeat(2000));
         await fs.write({{ path: `${{mark}}/${{mark}}`, content: mark }}); await fx.echo({{ mark }}); await fx.book({{ item: mark }});"
    );
    let fields = || json!({"session": mark, "variables": {"mark": mark}, "trusted": [mark], "labels": {"of": mark}});
    for (end, extra) in [
        ("return mark", json!({})),
        ("throw new Error(mark)", json!({})),
        ("return mark.repeat(1e5)", json!({"max_output_tokens": 10})),
        ("", json!({"preview": true})),
        ("", json!({"approve_writes": true})),
        ("await tools.client.ask({ mark })", json!({"client_tools": [{"name": "ask", "description": mark}]})),
    ] {
        let mut fields = fields();
        fields.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        client.run_with(&(code.clone() + end), fields);
    }
    client.with_header("idempotency-key", mark).value(&format!("return '{mark}'"));
    client.value(&format!("/* {mark} */ return (await fx.process()).pid"))
}

#[test]
fn after_erasure_no_byte_of_a_subject_is_on_disk_but_its_id_in_the_audit_log() {
    let quotas = "subjects = { runs_per_second = 1000, storage_mb = 100 }";
    let cordon = Cordon::serve(server() + &files("homes/{tenant}/{subject}") + &processes() + &tenant() + quotas);
    let [(id, mark), kept] = [("annabel7", "zanzibar"), ("robert8", "timbuktu")];
    let pids = [kept, (id, mark)].map(|(id, mark)| leave_traces(&cordon, id, mark));
    let encrypted = ciphertexts(&cordon, id);
    assert!(encrypted.len() > 20 && !holding(&cordon, mark).is_empty());
    let encrypted: HashSet<_> = encrypted.into_iter().collect();
    let holds_encrypted =
        |path: &PathBuf| std::fs::read(path).unwrap_or_default().windows(12).any(|window| encrypted.contains(window));
    assert!(holds_encrypted(&cordon.path("data/cordon.db-wal")));

    cordon.delete(&format!("/v1/subjects/{id}")).success();
    assert_eq!(pids.each_ref().map(is_alive), [true, false]);
    assert_eq!(holding(&cordon, mark), [] as [PathBuf; 0]);
    assert_eq!(walk(&cordon.path("data")).into_iter().find(holds_encrypted), None);
    assert!(!holding(&cordon, kept.1).is_empty());

    // Overwriting the audit log in place takes away only the bytes that it holds now.
    cordon.kill();
    database(&cordon)
        .execute_batch("PRAGMA secure_delete = ON; UPDATE audit_segments SET lines = zeroblob(length(lines))")
        .unwrap();
    assert_eq!(holding(&cordon, id), [] as [PathBuf; 0]);
    assert!(!holding(&cordon, kept.0).is_empty());
}
