package cluster

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/riffle-mr/riffle/internal/liveness"
	"github.com/riffle-mr/riffle/storage"
)

// An uploadWriter sends one request for each call of upload, as a store's writer does for each part.
type uploadWriter struct {
	storage.Writer
	upload func() error
}

func (w uploadWriter) Close() error { return w.upload() }

func TestUploadDuringCloseIsProgress(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	var hasProgress bool
	w, err := createReportingFile(t.Context(), "part", func(ctx context.Context, _ string) (storage.Writer, error) {
		return uploadWriter{upload: func() error {
			liveness.Poll()
			request, _ := http.NewRequestWithContext(ctx, http.MethodPut, server.URL, nil)
			response, err := server.Client().Do(request)
			if err != nil {
				return err
			}
			hasProgress = liveness.Poll()
			return response.Body.Close()
		}}, nil
	})
	if err != nil || w.Close() != nil || !hasProgress {
		t.Errorf("expected progress before Close returns, got %t, error %v", hasProgress, err)
	}
}
