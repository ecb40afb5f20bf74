import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;

/** Turns a file of PEM certificates into a key store. keytool takes only one in each run. */
class TrustStore {
  public static void main(String[] paths) throws Exception {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    try (var bundle = new FileInputStream(paths[0]); var out = new FileOutputStream(paths[1])) {
      for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(bundle)) {
        store.setCertificateEntry("ca-" + store.size(), certificate);
      }
      if (store.size() == 0) throw new CertificateException("No certificate data found");
      store.store(out, "changeit".toCharArray());
    } catch (CertificateException error) {
      System.err.println(error.getMessage());
      System.exit(1);
    }
  }
}
