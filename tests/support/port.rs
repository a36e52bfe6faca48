//! A loopback port that stays its holder's while the server on it is down.

use tokio::net::TcpSocket;

/// Linux gives a bound port to nobody who asks for a free one, and lets a server that sets `SO_REUSEADDR` listen on it.
/// So a request for a server that is down is refused, and never reaches that of another test.
pub struct Port(TcpSocket);

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub fn number(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }
}
